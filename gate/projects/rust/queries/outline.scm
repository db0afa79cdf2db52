; The gate takes the `!` out of `assert!` and its kin before it parses, so that their arguments are expressions.
(call_expression function: (identifier) @name arguments: (_) @arguments) @call
(call_expression function: (scoped_identifier path: (_) @receiver name: (_) @name) arguments: (_) @arguments) @call
(call_expression function: (field_expression value: (_) @receiver field: (_) @name) arguments: (_) @arguments) @call
(call_expression
  function: (generic_function
    function: [(identifier) @name (scoped_identifier name: (_) @name) (field_expression field: (_) @name)])
  arguments: (_) @arguments) @call
(macro_invocation macro: (_) @name (token_tree) @arguments) @call
(field_expression value: (_) @receiver field: (_) @name) @member

(binary_expression left: (_) @left operator: _ @operator right: (_) @right) @operation
(unary_expression "!" (_) @operand) @negation
(parenthesized_expression (_) @operand) @wrapper
(reference_expression value: (_) @operand) @wrapper
(type_cast_expression value: (_) @operand) @wrapper
(try_expression (_) @operand) @wrapper
(await_expression (_) @operand) @wrapper

(let_declaration pattern: (identifier) @name value: (_) @value) @binding
(assignment_expression left: (identifier) @name right: (_) @value) @binding
(compound_assignment_expr left: (identifier) @name right: (_) @value) @binding
(const_item name: (_) @name value: (_) @value) @binding
(field_initializer field: (_) @name value: (_) @value) @field

(if_expression condition: (_) @condition consequence: (_) @then alternative: (_)? @otherwise) @branch
(expression_statement [(return_expression) (continue_expression) (break_expression)]) @exit

[(integer_literal) (float_literal) (string_literal) (raw_string_literal) (char_literal) (boolean_literal)] @constant
(unary_expression "-" [(integer_literal) (float_literal)]) @constant
(identifier) @identifier
(type_identifier) @type
