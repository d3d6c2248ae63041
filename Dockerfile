FROM node:22-slim AS canvas
WORKDIR /src/frontend
COPY frontend/package.json frontend/package-lock.json ./
RUN npm ci --no-audit --no-fund
COPY schemas /src/schemas
COPY frontend ./
RUN npm run build

FROM python:3.11-slim AS package
WORKDIR /src
COPY pyproject.toml constraints.txt README.md ./
COPY scripts/build_canvas.py scripts/
COPY nodes nodes
# This stage has no npm, so the wheel's build hook takes the canvas as it finds it.
COPY --from=canvas /src/nodes/deepnode/server/canvas nodes/deepnode/server/canvas
RUN python -m venv /opt/deepnode \
    && /opt/deepnode/bin/pip install --no-cache-dir -c constraints.txt ".[mcp,otel,postgres,telegram]"

FROM python:3.11-slim
RUN useradd --uid 10001 --user-group --create-home deepnode && install -d -o deepnode -g deepnode -m 700 /data
COPY --from=package /opt/deepnode /opt/deepnode
ENV PATH=/opt/deepnode/bin:$PATH DEEPNODE_HOME=/data
USER 10001
WORKDIR /home/deepnode
VOLUME /data
EXPOSE 8765
# http.client ignores proxy variables, which urllib would follow even for loopback.
HEALTHCHECK --start-period=30s CMD ["python", "-c", "import http.client as h; c = h.HTTPConnection('127.0.0.1', 8765, timeout=5); c.request('GET', '/api/v1/health'); exit(c.getresponse().status != 200)"]
ENTRYPOINT ["deepnode"]
CMD ["serve", "--host", "0.0.0.0", "--no-browser"]
