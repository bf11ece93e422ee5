from django.db import migrations


class Migration(migrations.Migration):
    dependencies = (("annotation", "0012_computations"),)
    operations = (
        migrations.RenameModel("Preparation", "Computation"),
        migrations.RenameField("Computation", "step", "kind"),
        migrations.RenameModel("Bar", "Ineligibility"),
        migrations.RenameField("Item", "repeats", "rerates"),
        migrations.RenameField("Rater", "dealt", "assigned"),
    )
