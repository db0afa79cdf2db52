(function_declaration
  name: (identifier) @name
  (#match? @name "^(Test|Example|Fuzz|Benchmark)")) @test

; A method of one of testify's suites.
(method_declaration name: (field_identifier) @name (#match? @name "^Test")) @test
