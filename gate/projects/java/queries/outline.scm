(method_invocation object: (_)? @receiver name: (_) @name arguments: (_) @arguments) @call
(object_creation_expression type: (_) @name arguments: (_) @arguments) @call
(field_access object: (_) @receiver field: (_) @name) @member
(assert_statement "assert" @name) @call @arguments

(binary_expression left: (_) @left operator: _ @operator right: (_) @right) @operation
(unary_expression operator: "!" operand: (_) @operand) @negation
(parenthesized_expression (_) @operand) @wrapper
(cast_expression value: (_) @operand) @wrapper

(variable_declarator name: (_) @name value: (_) @value) @binding
(assignment_expression left: (identifier) @name right: (_) @value) @binding

(if_statement condition: (_) @condition consequence: (_) @then alternative: (_)? @otherwise) @branch
((try_statement body: (_) @body (catch_clause (catch_formal_parameter (catch_type) @caught) body: (_) @handler)) @attempt
  (#match? @caught "Error|Throwable"))
[(return_statement) (continue_statement) (break_statement)] @exit
(throw_statement) @failure

[
  (decimal_integer_literal) (hex_integer_literal) (decimal_floating_point_literal)
  (string_literal) (character_literal) (true) (false) (null_literal)
] @constant
(unary_expression operator: "-" operand: [(decimal_integer_literal) (decimal_floating_point_literal)]) @constant
[(identifier) (class_literal) (this)] @identifier
(type_identifier) @type
