; The `if true` keeps the rest of the block in use, so that the file still compiles.
((if_statement
  condition: (binary_expression left: (identifier) @error operator: "!=" right: (nil))
  consequence: (block "{" @after) @result) @handler
  (#match? @error "^(e|r|rec|err.*|.*Err)$")
  (#set! with " if true { panic(\"not swallowed\") };"))

((expression_statement (call_expression function: (identifier) @function) @replaced) @handler
  (#eq? @function "recover")
  (#set! with "func() {}()"))

((assignment_statement right: (expression_list (call_expression function: (identifier) @function) @replaced)) @handler
  (#eq? @function "recover")
  (#set! with "0"))

((if_statement
  condition: (binary_expression left: (call_expression function: (identifier) @function))
  consequence: (block "{" @after) @result) @handler
  (#eq? @function "recover")
  (#set! with " if true { panic(\"not swallowed\") };"))
