(function_item name: (identifier) @name)
(function_signature_item name: (identifier) @name)
(struct_item name: (type_identifier) @name)
(enum_item name: (type_identifier) @name)
(trait_item name: (type_identifier) @name)

; Values and aliases count only at the top of the file.
(source_file (const_item name: (identifier) @name))
(source_file (static_item name: (identifier) @name))
(source_file (type_item name: (type_identifier) @name))
