; Projects wrap and rename `test`, so any call with a title and a function is a candidate. So is each `describe`.
(call_expression
  arguments: (arguments . [(string) (template_string)] @name [(arrow_function) (function_expression) (call_expression)])) @test

; A title that is worked out, as in a loop over cases.
((call_expression
  function: (_) @function
  arguments: (arguments . (_) @name [(arrow_function) (function_expression) (identifier)])) @test
  (#match? @function "^(t[.])?(test|it|describe)([.]|$)"))

((call_expression function: (_) @inverted arguments: (arguments . (_) @name . (_))) @test
  (#match? @inverted "^(test|it)([.][a-zA-Z]+)*[.](fails|failing)([.]|$)"))
