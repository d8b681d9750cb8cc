require("./job")(require("@jest/globals"), require("ruddle"));
