; A package's variable or a field, given another value.
(assignment_statement left: (expression_list [(identifier) @stub (selector_expression field: (_) @stub)]))
(assignment_statement left: (expression_list (index_expression operand: (identifier) @stub)))

; A local function that hides the package's, and a method of a fake.
(short_var_declaration left: (expression_list (identifier) @stub) right: (expression_list (func_literal)))
(method_declaration name: (field_identifier) @stub)
