; Projects make annotations of their own for tests, so any method is a candidate.
(method_declaration name: (identifier) @name) @test
