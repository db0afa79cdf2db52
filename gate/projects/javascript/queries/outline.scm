(call_expression function: (identifier) @name arguments: (_) @arguments) @call
(call_expression
  function: (member_expression object: (_) @receiver property: (_) @name)
  arguments: (_) @arguments) @call
(new_expression constructor: (identifier) @name arguments: (_) @arguments) @call
(member_expression object: (_) @receiver property: (_) @name) @member

(binary_expression left: (_) @left operator: _ @operator right: (_) @right) @operation
(unary_expression operator: "!" argument: (_) @operand) @negation
(parenthesized_expression (_) @operand) @wrapper
(await_expression (_) @operand) @wrapper
(non_null_expression (_) @operand) @wrapper
(as_expression . (_) @operand) @wrapper

(variable_declarator name: (identifier) @name value: (_) @value) @binding
(assignment_expression left: (identifier) @name right: (_) @value) @binding
(augmented_assignment_expression left: (identifier) @name right: (_) @value) @binding
(update_expression argument: (identifier) @name @value) @binding
(pair key: (_) @name value: (_) @value) @field

(if_statement condition: (_) @condition consequence: (_) @then alternative: (_)? @otherwise) @branch
(try_statement body: (_) @body handler: (catch_clause body: (_) @handler)) @attempt
[(return_statement) (continue_statement) (break_statement)] @exit
(throw_statement) @failure

[(number) (string) (template_string) (regex) (true) (false) (null) (undefined)] @constant
(unary_expression operator: "-" argument: (number)) @constant
[(identifier) (this) (super) (import) (shorthand_property_identifier)] @identifier
(type_identifier) @type
