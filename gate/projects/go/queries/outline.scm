(call_expression function: (identifier) @name arguments: (_) @arguments) @call
(call_expression
  function: (selector_expression operand: (_) @receiver field: (_) @name)
  arguments: (_) @arguments) @call
(selector_expression operand: (_) @receiver field: (_) @name) @member

(binary_expression left: (_) @left operator: _ @operator right: (_) @right) @operation
(unary_expression operator: "!" operand: (_) @operand) @negation
(parenthesized_expression (_) @operand) @wrapper

(short_var_declaration left: (expression_list . (identifier) @name) right: (expression_list . (_) @value)) @binding
(assignment_statement left: (expression_list . (identifier) @name) right: (expression_list . (_) @value)) @binding
(var_spec name: (identifier) @name value: (expression_list . (_) @value)) @binding
(const_spec name: (identifier) @name value: (expression_list . (_) @value)) @binding
(keyed_element key: (_) @name value: (_) @value) @field

(if_statement condition: (_) @condition consequence: (_) @then alternative: (_)? @otherwise) @branch
[(return_statement) (continue_statement) (break_statement)] @exit

[
  (int_literal) (float_literal) (rune_literal) (interpreted_string_literal) (raw_string_literal) (true) (false) (nil)
] @constant
(unary_expression operator: "-" operand: [(int_literal) (float_literal)]) @constant
(identifier) @identifier
(type_identifier) @type
