NOT_VERBS = "equation"
