//! The simulated world: hosts with a disk and some data, and links that behave as TCP's do.
//!
//! A link delivers in order. Under a partition it stalls, and a loss breaks it.

use std::collections::{BTreeMap, BTreeSet};

use crate::cluster::message::{Address, Body, Epoch, Message, Millis, NodeFlags, NodeId};
use crate::cluster::state::{Action, Data, FailoverMode, Layout, LinkId, Node, Save, State, TICK};
use crate::cluster::{SlotSet, wire};
use crate::config::{ClusterMode, ClusterSettings};

/// A host, one of its lives, and a link of that life.
type End = (usize, u32, LinkId);

pub struct Network {
    pub longest_delay: Millis,
    /// The chance that a message breaks its link.
    pub loss: f64,
    seed: u64,
    random: fastrand::Rng,
    settings: ClusterSettings,
    now: Millis,
    hosts: Vec<Host>,
    by_id: BTreeMap<NodeId, usize>,
    /// By time, and then in the order in which they were posted.
    events: BTreeMap<(Millis, u64), (End, Event)>,
    posted: u64,
    /// Each end's other end, and when its last message arrives.
    links: BTreeMap<End, (End, Millis)>,
    /// Messages and their bytes, while they are being counted.
    traffic: Option<(usize, usize)>,
    votes: BTreeSet<(usize, Epoch)>,
    claims: BTreeMap<Epoch, BTreeMap<usize, SlotSet>>,
    first_epoch: Epoch,
}

struct Host {
    state: Option<State>,
    life: u32,
    /// nodes.conf. In a large cluster, writing it would be most of the work.
    disk: Option<String>,
    side: bool,
    offset: u64,
}

enum Event {
    Tick,
    Dial(usize),
    Arrive(usize, Box<Message>),
    Closed,
}

impl Network {
    /// Primaries with their shares of the slots, which know nothing of each other.
    pub fn strangers(count: usize, timeout: Millis, seed: u64) -> Self {
        let nodes =
            nodes(count, count, seed).into_iter().map(|node| Node { config_epoch: 0, ..node });
        Self::new(nodes.map(|node| Layout::of_member(vec![node], 0)), timeout, seed)
    }

    /// The primaries come first, then a replica for each, and so on.
    pub fn formed(primaries: usize, replicas: usize, timeout: Millis, seed: u64) -> Self {
        let nodes = nodes(primaries, primaries * (1 + replicas), seed);
        let layouts = (0..nodes.len()).map(|index| Layout::of_member(nodes.clone(), index));
        let mut network = Self::new(layouts, timeout, seed);
        network.first_epoch = primaries as Epoch;
        network.run_for(3 * TICK);
        network.run_until(30 * TICK, Self::agrees);
        network
    }

    fn new(layouts: impl ExactSizeIterator<Item = Layout>, timeout: Millis, seed: u64) -> Self {
        let settings = ClusterSettings {
            mode: ClusterMode::Node,
            node_timeout: timeout,
            migrates_replicas: true,
            migration_barrier: 1,
            requires_full_coverage: true,
            ..ClusterSettings::default()
        };
        let mut network = Self {
            longest_delay: 2,
            loss: 0.0,
            seed,
            random: fastrand::Rng::with_seed(seed),
            settings,
            now: 1_000_000_000,
            hosts: Vec::new(),
            by_id: BTreeMap::new(),
            events: BTreeMap::new(),
            posted: 0,
            links: BTreeMap::new(),
            traffic: None,
            votes: BTreeSet::new(),
            claims: BTreeMap::new(),
            first_epoch: 0,
        };
        let has_disks = layouts.len() < 100;
        for (host, layout) in layouts.enumerate() {
            network.by_id.insert(layout.nodes[0].id, host);
            let disk = has_disks.then(|| layout.to_string());
            network.hosts.push(Host { state: None, life: 0, disk, side: false, offset: 1 });
            network.boot(host, layout);
        }
        network
    }

    pub fn len(&self) -> usize {
        self.hosts.len()
    }

    pub fn state(&self, host: usize) -> &State {
        self.hosts[host].state.as_ref().unwrap()
    }

    pub fn crash(&mut self, host: usize) {
        self.hosts[host].state = None;
        let ends = Vec::from_iter(self.links.keys().filter(|end| end.0 == host).copied());
        ends.into_iter().for_each(|end| self.close(end));
        self.hosts[host].life += 1;
    }

    pub fn restart(&mut self, host: usize, keeps_data: bool) {
        self.crash(host);
        self.hosts[host].offset *= u64::from(keeps_data);
        self.boot(host, Layout::parse(self.hosts[host].disk.as_ref().unwrap()).unwrap());
    }

    pub fn partition(&mut self, mut side_of: impl FnMut(usize) -> bool) {
        self.hosts.iter_mut().enumerate().for_each(|(index, host)| host.side = side_of(index));
    }

    pub fn heal(&mut self) {
        self.partition(|_| false);
        self.loss = 0.0;
        let down = Vec::from_iter((0..self.len()).filter(|&host| self.hosts[host].state.is_none()));
        down.into_iter().for_each(|host| self.restart(host, true));
    }

    pub fn meet(&mut self, host: usize, other: usize) {
        self.act(host, |state| state.meet(address(other)));
    }

    pub fn fail_over(&mut self, host: usize, mode: FailoverMode) {
        self.act(host, |state| {
            if state.myself().primary.is_some() {
                state.fail_over(mode);
            }
        });
    }

    pub fn run_for(&mut self, span: Millis) {
        let end = self.now + span;
        while let Some(entry) = self.events.first_entry().filter(|entry| entry.key().0 <= end) {
            let ((time, _), (place, event)) = entry.remove_entry();
            self.now = time;
            self.happen(place, event);
        }
        self.now = end;
    }

    /// Returns how long it took.
    pub fn run_until(&mut self, patience: Millis, is_done: impl Fn(&Self) -> bool) -> Millis {
        let start = self.now;
        while !is_done(self) {
            let views = || {
                String::from_iter(
                    self.running().map(|it| format!("{} {}\n", it.is_up(), it.layout())),
                )
            };
            assert!(self.now - start < patience, "seed {} is stuck at\n{}", self.seed, views());
            self.run_for(TICK);
        }
        self.now - start
    }

    /// Whether every running node is up, and has each other's own idea of its role and slots.
    pub fn agrees(&self) -> bool {
        self.running().all(State::is_up)
            && self.running().map(State::myself).all(|own| {
                self.running().all(|state| {
                    state.node(own.id).is_some_and(|seen| {
                        (seen.primary, &seen.slots) == (own.primary, &own.slots)
                            && !seen.is(NodeFlags::DOWN)
                    })
                })
            })
    }

    pub fn has_distinct_epochs(&self) -> bool {
        BTreeSet::from_iter(self.running().map(|it| it.myself().config_epoch)).len() == self.len()
    }

    pub fn elections_won(&self) -> usize {
        self.claims.range(self.first_epoch + 1..).count()
    }

    /// The messages and the bytes that a node sends in a second, on average.
    pub fn traffic_over(&mut self, span: Millis) -> (f64, f64) {
        self.traffic = Some((0, 0));
        self.run_for(span);
        let (messages, bytes) = self.traffic.take().unwrap();
        let node_seconds = self.len() as f64 * span as f64 / 1000.0;
        (messages as f64 / node_seconds, bytes as f64 / node_seconds)
    }

    /// Lets a node do something, and carries out the effects.
    pub fn act(&mut self, host: usize, action: impl FnOnce(&mut State)) {
        let data = self.replicate(host);
        let Host { state: Some(state), disk, life, .. } = &mut self.hosts[host] else { return };
        state.observe(self.now, data);
        action(state);
        state.writes_are_held();
        let (effects, life) = (state.take_effects(), *life);
        if effects.save != Save::Nothing {
            disk.iter_mut().for_each(|disk| *disk = state.layout().to_string());
            self.check_claim(host);
        }
        for action in effects.actions {
            match action {
                Action::Dial(link, to) => {
                    self.post((host, life, link), Event::Dial(to.port.into()), 0)
                }
                Action::Close(link) => self.close((host, life, link)),
                Action::Send(links, message) => {
                    links
                        .into_iter()
                        .for_each(|link| self.send((host, life, link), message.clone()));
                }
                Action::Deliver(_) => {}
            }
        }
    }

    fn running(&self) -> impl Iterator<Item = &State> {
        self.hosts.iter().filter_map(|host| host.state.as_ref())
    }

    fn boot(&mut self, host: usize, layout: Layout) {
        let mut state = State::new(layout, &self.settings, self.now, self.random.u64(..));
        state.configure(&self.settings, address(host));
        self.hosts[host].state = Some(state);
        let first_tick = self.now + self.random.i64(0..TICK);
        self.post((host, self.hosts[host].life, 0), Event::Tick, first_tick);
    }

    fn can_reach(&self, host: usize, other: usize) -> bool {
        self.hosts[host].side == self.hosts[other].side
    }

    /// A replica that can reach its primary has what that has.
    fn replicate(&mut self, host: usize) -> Data {
        let primary = self.hosts[host].state.as_ref().and_then(|state| state.myself().primary);
        let linked_to = primary.filter(|id| {
            let source = self.hosts[self.by_id[id]].state.as_ref();
            self.can_reach(host, self.by_id[id]) && source.is_some_and(State::vouches_for_data)
        });
        if let Some(primary) = linked_to {
            self.hosts[host].offset = self.hosts[self.by_id[&primary]].offset;
        }
        Data { offset: self.hosts[host].offset, linked_to, ..Data::default() }
    }

    fn happen(&mut self, end @ (host, life, link): End, event: Event) {
        if self.hosts[host].life != life {
            return;
        }
        match event {
            Event::Tick => {
                self.act(host, State::tick);
                let state = self.state(host);
                let writes =
                    state.is_up() && state.myself().is_voter() && !state.wants_writes_held();
                self.hosts[host].offset += u64::from(writes);
                self.post(end, Event::Tick, self.now + TICK);
            }
            Event::Dial(_) | Event::Arrive(..) if self.state(host).link(link).is_none() => {}
            Event::Dial(other) if !self.can_reach(host, other) => {
                self.post(end, event, self.now + 3 * TICK)
            }
            Event::Dial(other) if self.hosts[other].state.is_some() => {
                let mut far_end = (other, self.hosts[other].life, 0);
                self.act(other, |state| {
                    far_end.2 = state.accepted(address(host).ip, address(other).ip)
                });
                self.links.extend([(end, (far_end, 0)), (far_end, (end, 0))]);
                self.act(host, |state| state.connected(link));
            }
            Event::Dial(_) | Event::Closed => self.act(host, |state| state.closed(link)),
            Event::Arrive(sender, message) if self.can_reach(host, sender) => {
                self.act(host, |state| state.receive(link, *message));
            }
            // The link is dead, and neither end knows.
            Event::Arrive(..) => self.links.retain(|near, (far, _)| *near != end && *far != end),
        }
    }

    fn send(&mut self, end: End, message: Box<Message>) {
        if message.body == Body::Vote {
            let is_first = self.votes.insert((end.0, message.header.current_epoch));
            assert!(is_first, "seed {}: node {} has voted twice in an epoch", self.seed, end.0);
        }
        if let Some((messages, bytes)) = &mut self.traffic {
            (*messages, *bytes) = (*messages + 1, *bytes + wire::encode(&message, false).len());
        }
        if self.random.u8(..) == 0 {
            let uses_tls = self.random.bool();
            let decoded = wire::decode(&wire::encode(&message, uses_tls), uses_tls).unwrap();
            assert_eq!(
                (decoded.header, decoded.body.type_number()),
                (message.header.clone(), message.body.type_number())
            );
        }
        if self.random.f64() < self.loss {
            self.close(end);
            return self.post(end, Event::Closed, 0);
        }
        let earliest = self.now + self.random.i64(1..=self.longest_delay);
        if let Some((far_end, last_arrival)) = self.links.get_mut(&end) {
            *last_arrival = earliest.max(*last_arrival);
            let (far_end, time) = (*far_end, *last_arrival);
            self.post(far_end, Event::Arrive(end.0, message), time);
        }
    }

    fn close(&mut self, end: End) {
        if let Some((far_end, last_arrival)) = self.links.remove(&end) {
            self.links.remove(&far_end);
            if self.can_reach(end.0, far_end.0) {
                self.post(far_end, Event::Closed, last_arrival);
            }
        }
    }

    fn post(&mut self, end: End, event: Event, not_before: Millis) {
        self.posted += 1;
        self.events.insert((not_before.max(self.now + 1), self.posted), (end, event));
    }

    fn check_claim(&mut self, host: usize) {
        let myself = self.hosts[host].state.as_ref().unwrap().myself();
        if myself.is_voter() {
            let claims = self.claims.entry(myself.config_epoch).or_default();
            let rival = claims.iter().find(|it| *it.0 != host && it.1.overlaps(&myself.slots));
            assert!(rival.is_none(), "seed {}: a slot has two owners in an epoch", self.seed);
            claims.insert(host, myself.slots.clone());
        }
    }
}

fn address(host: usize) -> Address {
    Address { ip: "192.0.2.1".into(), port: host as u16, tls_port: 0, bus_port: host as u16 }
}

fn nodes(primaries: usize, count: usize, seed: u64) -> Vec<Node> {
    let mut nodes = Node::of_new_cluster(primaries, count, &mut fastrand::Rng::with_seed(!seed));
    nodes.iter_mut().enumerate().for_each(|(host, node)| node.address = address(host));
    nodes
}
