# `leafscope serve`, without training. In leafscope's folder:
#   docker build -f deploy/Dockerfile -t leafscope .
FROM python:3.13-slim
# rasterio's wheel needs libexpat, pictures a font for Chinese names, and shifts the time zones.
RUN apt-get update \
    && apt-get install -y --no-install-recommends libexpat1 fonts-noto-cjk tzdata \
    && rm -rf /var/lib/apt/lists/*
COPY pyproject.toml README.md LICENSE /source/
COPY src /source/src
RUN pip install --no-cache-dir /source && rm -rf /source
RUN useradd --home-dir /data --create-home leafscope
USER leafscope
WORKDIR /data
ENV LEAFSCOPE_STORE=/data/records.sqlite LEAFSCOPE_CACHE=/data/cache
VOLUME /data
EXPOSE 8765
ENTRYPOINT ["leafscope", "serve", "--host", "0.0.0.0"]
