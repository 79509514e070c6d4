"""Search tags for the manual. A match in a tag ranks above one in a heading or in the text."""

import handgcn_zoo as zoo

API_PREFIX = "api.html#"
PAGE_TAGS = {"finetuning.html": ["finetune"]}


def get_search_tags(location: str) -> list[str]:
    """Return the tags of the page or section at `location`. An API entry's tag is its public name, as `zoo.load`."""
    if not location.startswith(API_PREFIX):
        return PAGE_TAGS.get(location, [])
    module_name, _, name = location.removeprefix(API_PREFIX).rpartition(".")
    # `load` is in both namespaces, so the defining module decides.
    if name in zoo.datasets.__all__ and getattr(zoo.datasets, name).__module__ == module_name:
        return [f"zoo.datasets.{name}"]
    is_class_member = not module_name.islower()
    if name in dir(zoo) and not is_class_member:
        return [f"zoo.{name}"]
    return []
