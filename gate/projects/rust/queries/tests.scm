((attribute_item (attribute . [(identifier) (scoped_identifier)] @attribute))
  .
  [(attribute_item) (line_comment)]*
  .
  (function_item name: (identifier) @name) @test
  (#match? @attribute "test"))

(mod_item name: (identifier) @name) @group
