"""Reading two or more campaigns on the same replies as one study."""

from annotation.results.joining.study import Part, Study
