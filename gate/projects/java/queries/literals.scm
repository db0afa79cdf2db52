[(line_comment) (block_comment) (string_literal) (character_literal)] @literal
