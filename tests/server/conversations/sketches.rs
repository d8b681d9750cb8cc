//! Cuckoo filters, count-min sketches, top-k and t-digests.

use crate::script::{converse, converse_with};
use crate::support::eventually;
use crate::support::process::Process;

#[test]
fn a_cuckoo_filter_counts_and_removes() {
    converse(
        r#"
        CF.ADD k foo               -> 1
        CF.ADDNX k foo             -> 0
        CF.INSERT k ITEMS foo bar  -> [1, 1]
        CF.COUNT k foo             -> 2
        CF.DEL k bar               -> 1
        CF.MEXISTS k foo bar       -> [1, 0]
        CF.INFO k                  -> [Size, 1080, Number of buckets, 512, Number of filters, 1, Number of items inserted, 2, Number of items deleted, 1, Bucket size, 2, Expansion rate, 1, Max iterations, 20]
        CF.DEL missing foo         -> -Not found
        CF.INSERT missing NOCREATE ITEMS a -> -ERR not found
        CF.RESERVE small 3         -> -Capacity must be in the range [2 * BUCKETSIZE, 1073741824]
        CF.RESERVE full 2 BUCKETSIZE 1 EXPANSION 0 -> OK
        CF.INSERT full ITEMS a a a -> [1, ...
        CF.ADD full a              -> -Filter is full
        HELLO 3                    -> {...
        CF.INSERT full ITEMS a     -> [#f]
        CF.INSERTNX k ITEMS foo new -> [0, 1]
    "#,
    );
}

#[test]
fn a_cuckoo_filter_follows_the_directives() {
    converse_with(
        "cf-initial-size 4\ncf-bucket-size 1\ncf-max-iterations 3\ncf-expansion-factor 3\n\
         loadmodule redisbloom.so CF_MAX_EXPANSIONS 2",
        r#"
        CF.INSERT k ITEMS a b c d e -> [1, 1, 1, 1, 1]
        CF.DEBUG k                 -> "bktsize:1 buckets:4 items:5 deletes:0 filters:2 max_iterations:3 expansion:4"
        CF.ADD k f                 -> -Maximum expansions reached
    "#,
    );
}

#[test]
fn one_command_cannot_give_a_cuckoo_filter_endless_layers() {
    converse(&format!(
        r#"
        CF.RESERVE k 2 BUCKETSIZE 1 -> OK
        CF.INSERT k ITEMS{} -> [1, ...
        CF.INFO k -> [Size, 18472, Number of buckets, 2, Number of filters, 1024, ...
    "#,
        " same".repeat(2500)
    ));
}

#[test]
fn count_min_sketches_add_up() {
    converse(
        r#"
        CMS.INITBYPROB k 0.01 0.125 -> OK
        CMS.INITBYDIM other 200 3  -> OK
        CMS.INCRBY k a 2 b 3 a 1   -> [2, 3, 3]
        CMS.INCRBY k a 1 b -1      -> -CMS: Number cannot be negative
        CMS.MERGE other 2 k k WEIGHTS 3 -1 -> OK
        CMS.MERGE other 1 k WEIGHTS -1 -> -CMS: MERGE overflow
        CMS.MERGE other 2 k        -> -CMS: wrong number of keys
        CMS.MERGE other 1 missing  -> -CMS: key does not exist
        CMS.QUERY other a b c      -> [6, 6, 0]
        CMS.INFO other             -> [width, 200, depth, 3, count, 12]
        CMS.INCRBY k a 4294967295 b 0 -> [-CMS: INCRBY overflow, 3]
    "#,
    );
}

#[test]
fn top_k_expels_the_least_frequent() {
    converse(
        r#"
        TOPK.RESERVE k 2 50 4 0.9  -> OK
        TOPK.ADD k a b b           -> [nil, nil, nil]
        TOPK.INCRBY k c 5          -> ["a"]
        TOPK.INCRBY k a 9 c 100001 -> [-TopK: increment must be an integer...
        TOPK.LIST k WITHCOUNT      -> ["c", 5, "b", 2]
        TOPK.QUERY k a b           -> [0, 1]
        TOPK.COUNT k a c           -> [1, 5]
        TOPK.INFO k                -> [k, 2, width, 50, depth, 4, decay, "0.9"]
        TOPK.ADD missing a         -> -TopK: key does not exist
    "#,
    );
}

#[test]
fn a_t_digest_of_few_values_is_exact() {
    converse(
        r#"
        TDIGEST.CREATE k           -> OK
        TDIGEST.QUANTILE k 0.5     -> ["nan"]
        TDIGEST.RANK k 1           -> [-2]
        TDIGEST.ADD k 10           -> OK
        TDIGEST.QUANTILE k 0.5     -> ["10"]
        TDIGEST.ADD k 1 inf        -> -ERR T-Digest: val parameter needs to be a finite number
        TDIGEST.ADD k 40 20 30 20  -> OK
        TDIGEST.QUANTILE k 0 0.5 1 -> ["10", "20", "40"]
        TDIGEST.CDF k 5 20 25 50   -> ["0", "0.4", "0.6", "1"]
        TDIGEST.RANK k 5 10 30 50  -> [-1, 0, 3, 5]
        TDIGEST.REVRANK k 5 30 50  -> [5, 1, -1]
        TDIGEST.BYRANK k 0 3 5     -> ["10", "30", "inf"]
        TDIGEST.BYREVRANK k 0 1 5  -> ["40", "30", "-inf"]
        TDIGEST.TRIMMED_MEAN k 0.2 1 -> "27.5"
        TDIGEST.MERGE both 2 k k COMPRESSION 50 -> OK
        TDIGEST.INFO both          -> [Compression, 50, Capacity, 310, Merged nodes, 5, Unmerged nodes, 5, Merged weight, 5, Unmerged weight, 5, Observations, 10, Total compressions, 1, Memory usage, 5040]
        TDIGEST.RESET k            -> OK
        TDIGEST.MAX k              -> "nan"
    "#,
    );
}

#[test]
fn what_would_be_too_large_is_refused() {
    converse(
        r#"
        CMS.INITBYDIM k 1000000000 5 -> -CMS: Insufficient memory to create the key
        CMS.INITBYDIM k 1 65537    -> -CMS: Insufficient memory to create the key
        CMS.INITBYPROB k 1e-300 1e-300 -> -CMS: invalid init arguments
        TOPK.RESERVE k 1000001     -> -ERR Insufficient memory to create topk data structure
        TOPK.RESERVE k 1 4294967295 4294967295 1 -> -ERR Insufficient memory...
        TDIGEST.CREATE k COMPRESSION 1000001 -> -ERR T-Digest: allocation failed
        CF.LOADCHUNK k 1 short     -> -Invalid header
        CF.LOADCHUNK k 1 thirty-eight-bytes-that-are-no-header. -> -Couldn't create filter!
        EXISTS k                   -> 0
    "#,
    );
}

#[test]
fn a_replica_that_joins_midway_with_other_directives_holds_the_same() {
    let primary = Process::ruddle("--repl-diskless-sync-delay 0");
    let replica = Process::ruddle("--cf-initial-size 8 --cf-max-expansions 1");
    let (mut writer, mut reader) = (primary.client(), replica.client());
    writer.expect("TOPK.RESERVE top 3 2 2 0.9", "OK");
    writer.expect("TDIGEST.CREATE digest COMPRESSION 5", "OK");
    for round in 0..200 {
        if round == 90 {
            reader.expect(&format!("REPLICAOF 127.0.0.1 {}", primary.address.port()), "OK");
            reader.await_info("master_link_status", "up");
        }
        let item = round * round % 37;
        writer.ask(&format!("TOPK.ADD top {item}"));
        writer.ask(&format!("TDIGEST.ADD digest {item}"));
        writer.ask("TDIGEST.QUANTILE digest 0.5");
        writer.ask(&format!("CF.ADDNX filter{} {item}", round / 100));
    }
    for key in ["top", "digest", "filter0", "filter1"] {
        let payload = writer.ask(&format!("DUMP {key}"));
        eventually(key, || reader.ask(&format!("DUMP {key}")) == payload);
    }
}
