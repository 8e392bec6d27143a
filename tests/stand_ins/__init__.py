"""Stand-ins for the published checkpoints, in their file layouts. They are never the real models.

Small ones have seeded weights. Full-size ones borrow Whisper's, ViT's and wav2vec2's. All heads are fitted to the
packaged sounds, so that their answers depend on the sound as a trained head's do.
"""
