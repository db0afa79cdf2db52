; Each of these hides the name that `use super::*` brought in.
(function_item name: (identifier) @stub)
(const_item name: (identifier) @stub)
(let_declaration pattern: (identifier) @stub value: (closure_expression))
(use_as_clause alias: (identifier) @stub)
