(binary_expression [(integer_literal) (float_literal) (string_literal)] @literal operator: "==")
(binary_expression operator: "==" [(integer_literal) (float_literal) (string_literal)] @literal)
(match_pattern [(integer_literal) (string_literal)] @literal)
(match_pattern (tuple_pattern [(integer_literal) (string_literal)] @literal))
