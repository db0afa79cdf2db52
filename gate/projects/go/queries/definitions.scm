(function_declaration name: (identifier) @name)
(method_declaration name: (field_identifier) @name)

; Types and values count only at the top of the file.
(source_file (type_declaration (_ name: (type_identifier) @name)))
(source_file (const_declaration (const_spec name: (identifier) @name)))
(source_file (var_declaration (var_spec name: (identifier) @name)))
(source_file (var_declaration (var_spec_list (var_spec name: (identifier) @name))))
