# Built from the repository's root. PROJECT=".[models]" adds torch and transformers, for a GPU worker.
FROM python:3.11-slim-bookworm

ARG PROJECT=.
COPY . /source
RUN cd /source && pip install --no-cache-dir "$PROJECT" && rm -r /source \
    && useradd --create-home --uid 1000 evalsite \
    && install --directory --owner evalsite --mode 700 /data

USER evalsite
WORKDIR /data
ENV EVALSITE_HOME=/data HF_HOME=/data/huggingface PYTHONUNBUFFERED=1
EXPOSE 8000
ENTRYPOINT ["evalsite"]
CMD ["serve", "--host", "0.0.0.0"]
