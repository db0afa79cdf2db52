(function_declaration name: (_) @name) @function
(variable_declarator name: (identifier) @name value: [(arrow_function) (function_expression)]) @function
(program (lexical_declaration (variable_declarator value: [(number) (string)]) @setting))
((call_expression function: (identifier) @hook) @fixture (#match? @hook "^before(Each|All)?$"))
