"""What goes with a study."""

from annotation.models import Study
from evalsite.projects.deleting import Deletion, Entry, counted


class StudyDeletion(Deletion):
    def __init__(self, study: Study) -> None:
        super().__init__(study.project, study, str(study))

    def losses(self) -> list[Entry]:
        study, link = self.row, self.row.get_absolute_url()
        links = study.count_links()
        return counted(study.count_ratings(), "rating", link) + counted(links, "rating link")
