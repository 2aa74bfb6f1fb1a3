# Build from the repository's root: docker build -f deploy/Dockerfile .
FROM python:3.11-slim
RUN useradd --create-home evalsite && install -d -o evalsite /data
COPY pyproject.toml constraints.txt README.md LICENSE /source/
COPY evalsite /source/evalsite
COPY generators /source/generators
COPY annotation /source/annotation
RUN pip install --no-cache-dir --constraint /source/constraints.txt "/source[team,guide]"
USER evalsite
ENV EVALSITE_DATA=/data HF_HOME=/data/huggingface
ENTRYPOINT ["evalsite"]
CMD ["up", "--host", "0.0.0.0"]
