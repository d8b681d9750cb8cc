use super::{Writer, run, send, start};

#[test]
fn the_files_of_the_peers_are_valid() {
    for name in ["redis", "valkey"] {
        let server = start(name, "--appendonly yes --appendfsync always");
        let writer = Writer::start(server.client());
        send(&mut server.client(), &["HSET h a 1", "XADD s * a 1", "SAVE"]);
        run(&format!("check {}", server.path("dump.rdb").display()), true, &["snapshot, keys: 3"]);
        writer.stop();
        let folder = server.path("appendonlydir");
        run(&format!("check {}", folder.display()), true, &["append-only file, keys: 3"]);
    }
}
