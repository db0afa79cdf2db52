(method_declaration name: (identifier) @name) @function
(field_declaration) @setting

; Spring's empty `contextLoads` test fails when the application does not start.
(class_declaration (modifiers [(marker_annotation) (annotation)])) @fixture
(class_declaration superclass: (_)) @fixture
((method_declaration (modifiers (_ name: (_) @annotation))) @fixture (#match? @annotation "^Before"))
