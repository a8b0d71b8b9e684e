FROM python:3.14.8-slim-trixie AS build
RUN python -m venv /opt/clickwise
COPY . /source
RUN /opt/clickwise/bin/pip install --no-cache-dir -c /source/constraints.txt /source
ENV PATH=/opt/clickwise/bin:$PATH NUMBA_CACHE_DIR=/opt/clickwise/kernels
RUN python -m compileall -q -f /opt/clickwise/lib/*/site-packages/clickwise \
 && /source/deploy/compile-kernels "$(/source/deploy/cpu-level)" generic \
 && chown -R 10001 /opt/clickwise/kernels

FROM python:3.14.8-slim-trixie
RUN useradd --uid 10001 --create-home clickwise && install -d -m 700 -o clickwise /state /secrets
COPY --from=build /opt/clickwise /opt/clickwise
COPY deploy/entrypoint deploy/cpu-level /usr/local/bin/
ENV PATH=/opt/clickwise/bin:$PATH \
    NUMBA_CACHE_DIR=/opt/clickwise/kernels \
    CLICKWISE_HTTP_HOST=0.0.0.0 \
    TOKEN_FILE=/secrets/token
USER 10001
EXPOSE 8080
HEALTHCHECK --interval=10s --start-period=120s \
    CMD ["python", "-c", "import os, urllib.request as web; web.urlopen('http://127.0.0.1:%s/readyz' % os.environ.get('CLICKWISE_PORT', 8080), timeout=5)"]
ENTRYPOINT ["entrypoint"]
CMD ["run", "--state", "/state"]
