; Any attribute macro can make a function a test, so every function is a candidate.
(function_item name: (identifier) @name) @test
