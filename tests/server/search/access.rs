use crate::script::converse;

#[test]
fn the_indexes_are_listed_for_the_categories_of_the_command() {
    for rules in ["+@search", "+@read", "+@admin", "+@slow", "+@read +@search -@dangerous"] {
        converse(&format!(
            r#"
            FT.CREATE i SCHEMA t TEXT           -> OK
            ACL SETUSER u on nopass ~* {rules}  -> OK
            AUTH u any                          -> OK
            FT._LIST                            -> [i]
        "#
        ));
    }
    for rules in ["+@write", "+@fast", "+@search -@admin"] {
        converse(&format!(
            r#"
            ACL SETUSER u on nopass ~* {rules}  -> OK
            AUTH u any                          -> OK
            FT._LIST                            -> -NOPERM...
        "#
        ));
    }
}
