about: No penalty, as in the paper's plain test.
