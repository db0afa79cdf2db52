(function_declaration
  name: (identifier) @name
  (#match? @name "^(Test|Example|Fuzz|Benchmark)")) @test
