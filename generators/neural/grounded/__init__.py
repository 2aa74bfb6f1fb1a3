"""Models that copy from a dialogue's knowledge graph: KG-Copy, and its baseline Mem2Seq."""
