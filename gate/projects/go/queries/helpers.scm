(function_declaration name: (identifier) @name) @function
(method_declaration name: (field_identifier) @name) @function
(source_file [(const_declaration) (var_declaration)] @setting)
