# Any image with Python 3.11 or later, and its venv module, will do.
ARG BASE=python:3.13-slim

FROM ${BASE} AS build
ENV PIP_NO_CACHE_DIR=1 PIP_DISABLE_PIP_VERSION_CHECK=1
WORKDIR /source
# The dependencies come first, so that a change to the code reuses their layer.
COPY requirements/run.txt ./
RUN python3 -m venv /opt/trackstop \
    && /opt/trackstop/bin/pip install --no-deps --requirement run.txt
COPY pyproject.toml README.md ./
COPY migrations migrations
COPY service service
# A wheel that lacks its migrations builds without complaint, so they are tried here.
RUN /opt/trackstop/bin/pip install --no-deps . \
    && /opt/trackstop/bin/trackstop migrate --database /tmp/trial.db

FROM ${BASE}
RUN useradd --uid 10001 --user-group --no-create-home --shell /usr/sbin/nologin trackstop \
    && install --directory --owner trackstop --group trackstop /data
COPY --from=build /opt/trackstop /opt/trackstop
ENV PATH=/opt/trackstop/bin:$PATH \
    TRACKSTOP_HOST=0.0.0.0 \
    TRACKSTOP_PORT=8000
USER 10001:10001
WORKDIR /data
VOLUME /data
EXPOSE 8000
# http.client ignores proxy variables, which would send the probe elsewhere.
HEALTHCHECK --interval=10s --timeout=5s --start-period=30s CMD ["python3", "-c", "import http.client, sys; from trackstop.settings import Settings; server = http.client.HTTPConnection('127.0.0.1', Settings.read().port, timeout=4); server.request('GET', '/readyz'); sys.exit(server.getresponse().status != 200)"]
ENTRYPOINT ["trackstop"]
CMD ["serve"]
