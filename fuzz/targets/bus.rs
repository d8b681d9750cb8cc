//! No message of a cluster's bus makes a node panic, or write a nodes.conf that it cannot read.

#![no_main]

use ruddle::fuzzing::message::{Address, NodeId};
use ruddle::fuzzing::state::{Action, Data, Layout, Node, State};
use ruddle::fuzzing::{ClusterSettings, wire};

/// An input holds changes to real messages, since chance would never find a member's id.
const MOST_CHANGES: usize = 16;

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let _ = wire::decode(data, false);
    let _ = Layout::parse(&String::from_utf8_lossy(data));

    let nodes = Node::of_new_cluster(2, 4, &mut fastrand::Rng::with_seed(1));
    let ids = Vec::<NodeId>::from_iter(nodes.iter().map(|node| node.id));
    let settings =
        ClusterSettings { node_timeout: 200, migrates_replicas: true, ..Default::default() };
    let start = |index| State::new(Layout::of_member(nodes.clone(), index), &settings, 1, 1);
    let mut states = Vec::from_iter((0..nodes.len()).map(start));
    let (mut input, mut pending) =
        (data.iter().map(|&byte| usize::from(byte)), Vec::<Vec<u8>>::new());
    let mut now = 1000;
    while let Some(choice) = input.next() {
        now += 50;
        let state = &mut states[choice % 4];
        state.configure(&settings, Address::default());
        state
            .observe(now, Data { offset: 1, linked_to: state.myself().primary, ..Data::default() });
        state.tick();
        if let Some(mut bytes) = pending.pop() {
            change(&mut bytes, choice / 4 % MOST_CHANGES, &ids, &mut input);
            if let Some(message) = wire::decode(&bytes, false) {
                let dialled = state.node(message.header.sender).and_then(|node| node.outbound);
                let link = dialled.filter(|_| choice >= 128);
                let link = link.unwrap_or_else(|| state.accepted("a".into(), "b".into()));
                state.receive(link, message);
            }
        }
        for action in state.take_effects().actions {
            match action {
                Action::Dial(link, _) => state.connected(link),
                Action::Send(_, message) => pending.push(wire::encode(&message, false)),
                Action::Close(_) | Action::Deliver(_) => {}
            }
        }
        Layout::parse(&state.layout().to_string()).map(drop).unwrap();
    }
});

/// Each change puts a byte or a member's id somewhere.
fn change(bytes: &mut [u8], count: usize, ids: &[NodeId], input: &mut impl Iterator<Item = usize>) {
    for _ in 0..count {
        let [Some(high), Some(low), Some(value)] = [(); 3].map(|()| input.next()) else { return };
        let place = (high % 16 * 256 + low) % bytes.len();
        match bytes.get_mut(place..place + 40) {
            Some(room) if high >= 128 => room.copy_from_slice(ids[value % ids.len()].as_bytes()),
            _ => bytes[place] = value as u8,
        }
    }
}
