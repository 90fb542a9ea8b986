from django.contrib import admin

from .models import Author, Book

admin.site.register(Author)


@admin.register(Book)
class BookAdmin(admin.ModelAdmin):
    list_display = ["title", "author", "price"]
    search_fields = ["title", "isbn"]
    actions = ["unpublish"]

    @admin.action(description="Unpublish the selected books")
    def unpublish(self, request, queryset):
        queryset.update(is_published=False)
