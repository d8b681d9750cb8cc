//! The value of `notify-keyspace-events`.

bitflags::bitflags! {
    /// Which keyspace events are published, and on which channels.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct EventClasses: u32 {
        const GENERIC = 1 << 0;
        const STRING = 1 << 1;
        const LIST = 1 << 2;
        const SET = 1 << 3;
        const HASH = 1 << 4;
        const SORTED_SET = 1 << 5;
        const EXPIRED = 1 << 6;
        const EVICTED = 1 << 7;
        const STREAM = 1 << 8;
        const MODULE = 1 << 9;
        const ARRAY = 1 << 10;
        /// What the letter `A` stands for: everything above.
        const USUAL = (1 << 11) - 1;

        const NEW = 1 << 11;
        const OVERWRITTEN = 1 << 12;
        const TYPE_CHANGED = 1 << 13;
        const MISS = 1 << 14;

        const ON_KEYSPACE = 1 << 15;
        const ON_KEYEVENT = 1 << 16;
        const ON_SUBKEYSPACE = 1 << 17;
        const ON_SUBKEYEVENT = 1 << 18;
        const ON_SUBKEYSPACE_ITEM = 1 << 19;
        const ON_SUBKEYSPACE_EVENT = 1 << 20;
    }
}

/// In the order in which CONFIG GET lists them.
const LETTERS: [(u8, EventClasses); 22] = [
    (b'A', EventClasses::USUAL),
    (b'g', EventClasses::GENERIC),
    (b'$', EventClasses::STRING),
    (b'l', EventClasses::LIST),
    (b's', EventClasses::SET),
    (b'h', EventClasses::HASH),
    (b'z', EventClasses::SORTED_SET),
    (b'x', EventClasses::EXPIRED),
    (b'e', EventClasses::EVICTED),
    (b't', EventClasses::STREAM),
    (b'd', EventClasses::MODULE),
    (b'a', EventClasses::ARRAY),
    (b'n', EventClasses::NEW),
    (b'o', EventClasses::OVERWRITTEN),
    (b'c', EventClasses::TYPE_CHANGED),
    (b'K', EventClasses::ON_KEYSPACE),
    (b'E', EventClasses::ON_KEYEVENT),
    (b'm', EventClasses::MISS),
    (b'S', EventClasses::ON_SUBKEYSPACE),
    (b'T', EventClasses::ON_SUBKEYEVENT),
    (b'I', EventClasses::ON_SUBKEYSPACE_ITEM),
    (b'V', EventClasses::ON_SUBKEYSPACE_EVENT),
];

impl EventClasses {
    pub(super) fn parse(letters: &[u8]) -> Result<Self, &'static str> {
        let class =
            |letter| LETTERS.iter().find(|(known, _)| known == letter).map(|&(_, class)| class);
        let classes: Option<Self> = letters.iter().map(class).collect();
        classes.ok_or("Invalid event class character. Use 'Ag$lshzxeKEtmdnocaSTIV'.")
    }

    pub(super) fn letters(mut self) -> String {
        let mut letters = String::new();
        for (letter, class) in LETTERS {
            if self.contains(class) {
                letters.push(letter.into());
                self -= class;
            }
        }
        letters
    }
}
