"""Mixed models: `lmer` and `glmer`, after Bates, Mächler, Bolker and Walker (2015), J. Stat. Softw. 67(1)."""
