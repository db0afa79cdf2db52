; Projects wrap and rename `test`, so any call that begins with a title is a candidate.
(call_expression
  function: [(identifier) (member_expression)] @function
  arguments: (arguments . [(string) (template_string)] @name)) @test
