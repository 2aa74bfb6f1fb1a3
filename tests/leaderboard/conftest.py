import pytest

from tests.support.project import add_outputs


@pytest.fixture
def runs(split):
    """On the demo's split: one that says the references, one their first halves, one 'Okay.'"""
    texts = [example.references[0] for example in split.read_examples()]
    halves = [" ".join(text.split()[: len(text.split()) // 2]) for text in texts]
    outputs = {"exact": texts, "half": halves, "okay": ["", *["Okay."] * (len(texts) - 1)]}
    return {name: add_outputs(split, name, own) for name, own in outputs.items()}


@pytest.fixture
def visit(project, browse_as):
    viewer = browse_as("viewer")

    def get(route="", status=200, **query):
        response = viewer.get(f"/projects/{project.pk}/{route}", query)
        assert response.status_code == status
        return response

    return get
