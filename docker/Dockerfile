# Build from the repository's root: docker build -f docker/Dockerfile -t forewarn .
FROM python:3.11-slim AS base
ENV PIP_NO_CACHE_DIR=1 PIP_CONSTRAINT=/opt/forewarn/constraints.txt
RUN useradd --create-home --uid 1000 forewarn && install -d -o forewarn /artifacts /workspace
COPY constraints.txt /opt/forewarn/
WORKDIR /workspace

FROM base AS server
RUN pip install "mlflow[auth]" psycopg2-binary
COPY docker/serve.sh docker/auth.ini /opt/forewarn/
ENV MLFLOW_ARTIFACTS_DESTINATION=/artifacts
USER forewarn
ENTRYPOINT ["sh", "/opt/forewarn/serve.sh"]

FROM base AS train
# LightGBM needs the system's OpenMP.
RUN apt-get update && apt-get install -y --no-install-recommends libgomp1 \
    && rm -rf /var/lib/apt/lists/*
COPY pyproject.toml README.md LICENSE /opt/forewarn/
COPY conf /opt/forewarn/conf
COPY src /opt/forewarn/src
RUN pip install /opt/forewarn
# For `--user`, whose uid has neither a name nor a home in the image.
ENV USER=forewarn HOME=/tmp
USER forewarn
ENTRYPOINT ["forewarn"]
CMD ["--help"]
