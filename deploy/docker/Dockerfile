# From the repository's root: docker build -f deploy/docker/Dockerfile -t tailroom .
FROM python:3.11-slim AS build
COPY . /source
RUN python -m venv /opt/tailroom \
    && /opt/tailroom/bin/pip install --no-cache-dir '/source[postgres]'

FROM python:3.11-slim
RUN useradd --uid 10001 --no-create-home --shell /usr/sbin/nologin tailroom \
    && install -d -o tailroom -m 0700 /data
COPY --from=build /opt/tailroom /opt/tailroom
COPY deploy/docker/healthcheck.py /opt/tailroom/healthcheck.py
ENV PATH=/opt/tailroom/bin:$PATH TAILROOM_DATA=/data
USER 10001
VOLUME /data
EXPOSE 7475
HEALTHCHECK --interval=15s --timeout=10s CMD ["python", "/opt/tailroom/healthcheck.py", "7475"]
ENTRYPOINT ["tailroom"]
CMD ["relay"]
