//! An entry as the commands that would make it again.
