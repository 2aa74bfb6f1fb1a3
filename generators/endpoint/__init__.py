"""Models behind an OpenAI-compatible chat endpoint: vLLM, llama.cpp, Ollama and the like."""
