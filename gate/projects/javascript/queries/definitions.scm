(function_declaration name: (_) @name)
(generator_function_declaration name: (_) @name)
(function_expression name: (_) @name)
(class_declaration name: (_) @name)
(abstract_class_declaration name: (_) @name)
(interface_declaration name: (_) @name)
(enum_declaration name: (_) @name)
(method_definition name: (property_identifier) @name)

; Values and aliases count only at the top of the file.
(program (_ (variable_declarator name: (identifier) @name)))
(program (type_alias_declaration name: (_) @name))
(export_statement declaration: (_ (variable_declarator name: (identifier) @name)))
(export_statement declaration: (type_alias_declaration name: (_) @name))

; CommonJS: `exports.name = ...`
(assignment_expression
  left: (member_expression object: (_) @exports property: (property_identifier) @name)
  (#match? @exports "^(module[.])?exports$"))
