"""The recipe of the built-in model, `voice`. Run it with `python -m earmark_train.voice`."""
