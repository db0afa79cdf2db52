(binary_expression operator: "==" [(int_literal) (float_literal) (interpreted_string_literal)] @literal)
(expression_case value: (expression_list [(int_literal) (float_literal) (interpreted_string_literal)] @literal))
