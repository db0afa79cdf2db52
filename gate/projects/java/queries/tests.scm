((method_declaration (modifiers (_ name: (_) @annotation)) name: (identifier) @name) @test
  (#match? @annotation "Test"))

; JUnit 4 and TestNG.
((method_declaration
  (modifiers (annotation arguments: (annotation_argument_list (element_value_pair key: (_) @inverted))))
  name: (identifier) @name) @test
  (#match? @inverted "^expected(Exceptions)?$"))

; A test's id leaves out the outermost class, which its file is named for.
(class_body (class_declaration name: (identifier) @name) @group)
