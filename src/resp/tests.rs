//! The parser and the writer against `redis-protocol`.

use proptest::prelude::*;
use redis_protocol::resp2::types::OwnedFrame as Frame2;
use redis_protocol::resp3::types::OwnedFrame as Frame3;
use redis_protocol::{resp2, resp3};

use super::{Error, Limits, Protocol, Reply, RequestBuffer, words};
use crate::testing::seeded;

type Words = Vec<Vec<u8>>;

fn bytes() -> impl Strategy<Value = Vec<u8>> {
    let tricky = prop::sample::select(&b"\r\n*$\"'\\ 01-"[..]);
    prop_oneof![prop::collection::vec(tricky, 0..12), prop::collection::vec(any::<u8>(), 0..130)]
}

fn requests() -> impl Strategy<Value = Vec<Words>> {
    prop::collection::vec(prop::collection::vec(bytes(), 1..14), 0..8)
}

/// Every request, and whether the input then turned out to be malformed.
fn parse(input: &[u8], piece_bytes: usize, group: usize) -> (Vec<Words>, bool) {
    let (mut buffer, mut parsed) = (RequestBuffer::default(), Vec::new());
    for piece in input.chunks(piece_bytes) {
        buffer.input().extend_from_slice(piece);
        loop {
            match buffer.next_group(group, Limits { longest_bulk: 1 << 20, authenticated: true }) {
                Ok(0) => break,
                Ok(count) => parsed.extend(
                    (0..count).map(|index| buffer.request(index).iter().map(Vec::from).collect()),
                ),
                Err(_) => return (parsed, true),
            }
        }
    }
    (parsed, false)
}

fn encode(request: &Words) -> Vec<u8> {
    use resp2::types::Resp2Frame;
    let frame = Frame2::Array(request.iter().cloned().map(Frame2::BulkString).collect());
    let mut encoded = vec![0; frame.encode_len(false)];
    resp2::encode::encode(&mut encoded, &frame, false).unwrap();
    encoded
}

#[derive(Clone, Debug)]
enum Sample {
    Integer(i64),
    Bulk(Vec<u8>),
    Double(f64),
    Boolean(bool),
    Error(String),
    Null,
    Array(Vec<Sample>),
    Map(Vec<u8>, Box<Sample>),
}

impl Sample {
    fn any() -> impl Strategy<Value = Self> {
        let leaf = prop_oneof![
            prop_oneof![-5..120i64, any::<i64>()].prop_map(Self::Integer),
            bytes().prop_map(Self::Bulk),
            prop::num::f64::NORMAL.prop_map(Self::Double),
            any::<bool>().prop_map(Self::Boolean),
            "ERR [a-z\r\n]{0,9}".prop_map(Self::Error),
            Just(Self::Null),
        ];
        leaf.prop_recursive(3, 40, 12, |inner| {
            prop_oneof![
                prop::collection::vec(inner.clone(), 0..12).prop_map(Self::Array),
                (bytes(), inner).prop_map(|(key, value)| Self::Map(key, value.into())),
            ]
        })
    }

    fn write(&self, reply: &mut Reply) {
        match self {
            Self::Integer(number) => reply.integer(*number),
            Self::Bulk(text) => reply.bulk(text),
            Self::Double(number) => reply.double(*number),
            Self::Boolean(truth) => reply.boolean(*truth),
            Self::Error(text) => reply.error(&Error::from(text.clone())),
            Self::Null => reply.null(),
            Self::Array(items) => reply
                .counted(Reply::array, |reply| items.iter().map(|item| item.write(reply)).count()),
            Self::Map(key, value) => {
                reply.map(1);
                reply.bulk(key);
                value.write(reply);
            }
        }
    }

    fn is_read_from_resp2(&self, frame: &Frame2) -> bool {
        match (self, frame) {
            (Self::Integer(ours), Frame2::Integer(read)) => ours == read,
            (Self::Bulk(ours), Frame2::BulkString(read)) => ours == read,
            (Self::Double(ours), Frame2::BulkString(read)) => {
                String::from_utf8_lossy(read).parse() == Ok(*ours)
            }
            (Self::Boolean(ours), Frame2::Integer(read)) => i64::from(*ours) == *read,
            (Self::Error(ours), Frame2::Error(read)) => ours.replace(['\r', '\n'], " ") == *read,
            (Self::Null, Frame2::Null) => true,
            (Self::Array(ours), Frame2::Array(read)) => {
                ours.len() == read.len()
                    && ours.iter().zip(read).all(|(ours, read)| ours.is_read_from_resp2(read))
            }
            (Self::Map(key, value), Frame2::Array(read)) => {
                matches!(&read[..], [Frame2::BulkString(first), second]
                    if first == key && value.is_read_from_resp2(second))
            }
            _ => false,
        }
    }

    fn in_resp3(&self) -> Frame3 {
        let attributes = None;
        match self.clone() {
            Self::Integer(data) => Frame3::Number { data, attributes },
            Self::Bulk(data) => Frame3::BlobString { data, attributes },
            Self::Double(data) => Frame3::Double { data, attributes },
            Self::Boolean(data) => Frame3::Boolean { data, attributes },
            Self::Error(text) => {
                Frame3::SimpleError { data: text.replace(['\r', '\n'], " "), attributes }
            }
            Self::Null => Frame3::Null,
            Self::Array(items) => {
                Frame3::Array { data: items.iter().map(Self::in_resp3).collect(), attributes }
            }
            Self::Map(key, value) => Frame3::Map {
                data: [(Self::Bulk(key).in_resp3(), value.in_resp3())].into_iter().collect(),
                attributes,
            },
        }
    }
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn requests_parse_however_they_are_cut(requests in requests(), piece_bytes in 1..200usize, group in 1..5usize) {
        let input = Vec::from_iter(requests.iter().flat_map(encode));
        assert_eq!(parse(&input, piece_bytes, group), (requests, false));
    }

    #[test]
    fn quoted_inline_requests_parse(requests in requests(), piece_bytes in 1..200usize) {
        let line = |request: &Words| Vec::from_iter(request.iter().map(|word| words::quote(word))).join(" ") + "\r\n";
        assert_eq!(parse(String::from_iter(requests.iter().map(line)).as_bytes(), piece_bytes, 3), (requests, false));
    }

    #[test]
    fn damaged_input_has_one_outcome_however_it_is_cut(
        requests in requests(),
        damage: (prop::sample::Index, u8),
        piece_bytes in 1..20usize,
    ) {
        let mut input = Vec::from_iter(requests.iter().flat_map(encode));
        input.insert(damage.0.index(input.len() + 1), damage.1);
        assert_eq!(parse(&input, piece_bytes, 2), parse(&input, input.len(), 32));
    }

    #[test]
    fn replies_read_back_in_both_protocols(sample in Sample::any()) {
        let [old, new] = [Protocol::Resp2, Protocol::Resp3].map(|protocol| {
            let mut reply = Reply::new(protocol);
            sample.write(&mut reply);
            reply
        });
        let (frame, length) = resp2::decode::decode(old.bytes()).unwrap().unwrap();
        assert!(sample.is_read_from_resp2(&frame) && length == old.len());
        assert_eq!(resp3::decode::complete::decode(new.bytes()).unwrap(), Some((sample.in_resp3(), new.len())));
    }
}

#[test]
fn a_huge_argument_gets_a_buffer_of_its_own_size_as_it_arrives() {
    let value = Vec::from_iter((0..3_000_000u32).map(|index| (index % 251) as u8));
    let mut wire = Reply::default();
    wire.bulks(["PING"]);
    wire.bulks([b"SET", &b"k"[..], &value, b"EX", b"10"]);
    wire.bulks(["GET", "k"]);
    for piece_bytes in [1000, 70_000, usize::MAX] {
        let (mut buffer, mut unsent) = (RequestBuffer::default(), wire.bytes());
        let (mut names, mut shared) = (Vec::new(), None);
        while !unsent.is_empty() {
            let input = buffer.input_with_room(16 * 1024);
            assert!(input.capacity() <= (8 * input.len()).max(256 * 1024));
            let len = piece_bytes.min(input.capacity() - input.len()).min(unsent.len());
            input.extend_from_slice(unsent.split_off(..len).unwrap());
            while buffer.next_group(32, Limits { longest_bulk: 1 << 29, authenticated: true })
                != Ok(0)
            {
                names.extend(buffer.requests_from(0).map(|request| request.name().to_vec()));
                if let Some(large) = buffer.large() {
                    let request = buffer.request(0);
                    assert!(
                        large.capacity < value.len() + 1000
                            && large.share(request.name()).is_none()
                    );
                    shared = large.share(request.get(2).unwrap());
                }
            }
        }
        assert_eq!(names, [&b"PING"[..], b"SET", b"GET"]);
        assert!(shared.unwrap() == value && buffer.pending_bytes() == 0);
    }
}
