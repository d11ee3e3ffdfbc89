"""Builds job files."""


def plugin(name, /, **parameter):
    return {"name": name, "parameter": parameter}


def job(reader, writer, *, channel=1, dirty=None, transformer=None, **setting):
    """`dirty` is errorLimit.record; other keywords go into job.setting."""
    setting.setdefault("speed", {"channel": channel})
    if dirty is not None:
        setting["errorLimit"] = {"record": dirty}
    content = {"reader": reader, "writer": writer}
    if transformer:
        content["transformer"] = transformer
    return {"job": {"setting": setting, "content": [content]}}
